//! The one table of the analysis's limits. `docs/limits.md` repeats it, and a test holds the two together.

use serde::{Deserialize, Serialize};

macro_rules! limits {
    ($($name:ident: $most:literal $what:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Limit {
            $($name,)*
        }

        const TABLE: &[(usize, &str)] = &[$(($most, $what),)*];
    };
}

limits! {
    // These can cost a finding, and are named in the coverage when an input meets one.
    Steps: 24_000 "steps for a handler",
    ModuleSteps: 40_000 "steps for a module's top level, or for another piece of set-up code",
    StoreSteps: 6_000 "steps for a handler that is run again for what a store holds",
    SideReserveSteps: 2_000 "steps in each reserve for a middleware, a page or a run for a store",
    MiddlewareSteps: 8_000 "steps for a middleware",
    ErrorHandlerSteps: 2_000 "steps for an error handler",
    ReserveSteps: 10_000 "steps in reserve",
    CrowdedRoutes: 500 "routes in a program whose handlers each get all of their steps",
    RepeatedSteps: 4_000 "steps in the calls of one function that bring it no new input",
    CallDepth: 24 "calls inside each other",
    Recursion: 8 "levels of recursion that each bring new data",
    Namesakes: 3 "functions with the name of a method that was not resolved",
    Lookups: 12 "bases, spreads or re-exports on the way to a member",
    Dependencies: 16 "injected dependencies inside each other",
    Functions: 256 "functions that one value may be",
    Objects: 64 "objects that one value may be",
    Searched: 2_048 "objects inside one value",
    Labels: 64 "fields of a request in one value",
    LoopPasses: 16 "passes through a loop that each bring new data",
    Flows: 4_000 "flows from one entry point",
    Accesses: 400 "queries in one entry point",
    Routes: 20_000 "routes",
    TableRows: 512 "rows in a table of routes",
    Mountings: 64 "ways in which one route is mounted",
    CallerSteps: 8_000 "steps in reserve for the caller and for stored records",
    Stores: 4 "stores that an input passes through, one after another",
    Renders: 32 "templates that one entry point fills in",
    PageSteps: 18_000 "steps for a file that is run as a page",
    ChangedFunctions: 300 "changed functions in one file",
    Uses: 20_000 "uses of values in one changed function",
    BackwardSteps: 200_000 "steps backward from the dangerous calls of one file",
    // Beyond these no input is lost.
    BackwardCalls: 5 "calls that a value is followed backward through",
    BackwardMembers: 8 "members inside each other that a value is followed backward through",
    BackwardWalks: 8 "tests inside each other that are judged for one value that is followed backward",
    Callers: 24 "callers of one function",
    Holes: 32 "unproved parts of one value",
    IdleDepth: 3 "calls in a row that are given nothing of the request",
    IndirectDepth: 6 "calls in a row that are given only the caller or a record",
    FieldDepth: 3 "fields inside each other",
    Entries: 1_024 "fields or elements of one object",
    Text: 1_500 "bytes of built text",
    Checks: 96 "checks on one path",
    ImportDepth: 150 "imports inside each other",
    IdleSteps: 1_000 "steps for calls in a row that are given nothing of the request",
    SideIdleSteps: 200 "steps for calls in a row that are given nothing of a page or a store",
    SideIdleRunSteps: 2_000 "steps of a page or of a run for a store in which any call is followed",
    RepeatedCalls: 4 "calls of one function that are followed whatever they cost",
    Glances: 12 "objects in an argument that are looked into to tell what a call is given",
    SetUpSteps: 3_000 "steps for such calls in set-up code",
    IndirectSteps: 3_000 "steps for calls in a row that are given only the caller or a record",
    IdleRunSteps: 8_000 "steps of a run in which any call is followed",
    IndirectRunSteps: 12_000 "steps of a run in which the caller and records are followed",
    FreeLooks: 128 "looks into one value that cost no steps",
    LooksInAStep: 8 "further looks that cost one step",
    Waste: 1_500 "steps in a function that has shown nothing",
    SetUpWaste: 6_000 "steps in a set-up function that has declared nothing",
    FreeDeclarations: 10_000 "declarations of routes, routers and mounts that cost no steps",
    Targets: 6 "targets of one call",
    Rows: 6 "rows that a handler walks one by one",
    Spreads: 8 "unknown values spread into one object",
    Shapes: 6 "things that one value may be",
    Texts: 3 "constants that one value may be",
    HarmlessLabels: 16 "origins of one value",
    RecordChecks: 24 "checks on one path that may be of stored records",
    AlikeChecks: 3 "checks that show the same of one input",
    FailedTests: 128 "failed tests on one path",
    JoinedTests: 8 "results of tests in a list that is read as one",
    NamedFields: 3 "fields of a request that reach one sink alike",
    Remarks: 24 "writes to logs and sessions, or answers, in one entry point",
    Lessons: 6 "rows that `explain` tries",
    ListedPaths: 64 "paths in a list that middleware searches",
    Hurdles: 256 "calls in one entry point that may refuse the caller",
    ProbeFields: 64 "fields that a probe is told of",
    // These bound a guess, and are not named.
    Implementations: 4 "functions that a method of an unknown object may be, when followed backward",
    Extends: 8 "`tsconfig.json` files that extend each other",
    Lineage: 32 "ancestors of one class",
    Segments: 6 "objects inside each other that serve paths",
    Parents: 4 "parents between a record and its owner",
    Peers: 64 "nearest routes in each group that a route is compared with",
    TakenIds: 6 "ids of one route by which it is compared with others",
    NewRoutes: 40 "new routes in one change that are each asked about",
    PageCallers: 3 "calls by name that lead to a function which writes HTML",
    Callbacks: 24 "functions in one that is run by itself although it has lost no code",
    CheckLength: 60 "names and constants in a function whose callers are run although it has lost no code",
    RerunCallers: 32 "callers of changed functions that are run by themselves, in one file",
    CallerLevels: 2 "levels of callers of a changed function, in its own file",
}

impl Limit {
    pub const fn most(self) -> usize {
        TABLE[self as usize].0
    }

    /// For the interpreter's counters.
    pub fn count(self) -> u32 {
        self.most() as u32
    }

    pub fn reason(self) -> String {
        format!("it passes the limit of {}", phrase(TABLE[self as usize]))
    }
}

fn phrase((most, what): (usize, &str)) -> String {
    if most < 1000 { format!("{most} {what}") } else { format!("{},{:03} {what}", most / 1000, most % 1000) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_limit() {
        for row in TABLE.iter().copied().map(phrase) {
            assert!(include_str!("../../docs/limits.md").contains(&format!("\n| {row} | ")), "{row}");
        }
    }
}
