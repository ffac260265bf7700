//! What a page shows that it did not get from its own address, and what a route gives to pages.

use serde::{Deserialize, Serialize};

use crate::analysis::domain::label::{Label, Moment, Origin, Source};
use crate::analysis::words::WORDS;
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

/// Starts the first field of such data's source. No position among the stores does.
const MARK: char = '@';

/// Stands for the request of a field that a component lets people edit.
pub const EDITED: &str = "edited";

/// A field of a route's answer that holds something stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub field: Name,
    pub source: Source,
    pub is_escaped: bool,
}

/// Data that a page fetched, or that came from where bugb did not see. Only its last two fields are kept.
pub struct PageData {
    /// The request that fetched it, such as `GET /notes`, or `""`.
    pub request: &'static str,
    pub holder: Name,
    pub field: Name,
}

impl PageData {
    pub fn of(source: &Source) -> Option<Self> {
        let mut fields = source.fields();
        let request =
            fields.next().filter(|_| source.input() == Some(InputKind::Stored))?.as_str().strip_prefix(MARK)?;
        Some(Self { request, holder: fields.next()?, field: fields.next()? })
    }

    pub fn is_fetched(&self) -> bool {
        !self.request.is_empty() && self.request != EDITED
    }

    /// A field of such data, however deep it lies.
    pub fn field_of(label: &Label, name: Name) -> Option<Label> {
        let data = Self::of(&label.source).filter(|_| label.is_raw())?;
        Some(Label { source: Self::source(data.request, data.field, name), ..label.clone() })
    }

    /// An element of a reply that is a list. It is a record, and not the server's own words.
    pub fn element_of(label: &Label) -> Option<Label> {
        let data = Self::of(&label.source).filter(|it| label.is_raw() && WORDS.reply.has(&it.field))?;
        Some(Label { source: Self::source(data.request, data.holder, WORDS.listed_record), ..label.clone() })
    }

    fn source(request: &str, holder: Name, field: Name) -> Source {
        let fields = [format!("{MARK}{request}").as_str().into(), holder, field];
        fields
            .into_iter()
            .fold(Source::new(Origin::Input(InputKind::Stored)), |all, it| all.with_field(it).unwrap_or(all))
    }

    pub fn label(request: &str, holder: Name, field: Name, at: Moment) -> Label {
        Label { source: Self::source(request, holder, field), ..Label::new(Origin::Input(InputKind::Stored), at) }
    }
}
