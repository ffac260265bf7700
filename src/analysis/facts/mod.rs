//! What runs leave behind, for the audits to join. All of it is owned, and can be stored.

mod alone;
mod asides;
mod entry;
mod hurdles;
mod pages;
mod reached;
mod resources;
mod stores;

pub use super::output::{Answer, Basis, Manner};
pub use alone::{Alone, Subject, Use};
pub use asides::{Asides, Remark, Spot};
pub use entry::{Declared, EntryFacts, Seen, SnapshotFacts, Standing};
pub use hurdles::{Hurdle, LEVEL};
pub use pages::{Answered, EDITED, PageData};
pub use reached::{
    Access, Detour, Flow, Form, Misplaced, Neglect, Neglected, bears_on, ids_behind, is_chosen, is_chosen_input,
};
pub use resources::{Field, Resources, bare_name, normal_name};
pub use stores::{Holder, Store, Write, stored_label, stored_position};
