//! The verbs of the language, as messages, editors and agents are told of them.

pub struct Verb {
    pub name: &'static str,
    /// Its arguments, as a message shows them.
    pub usage: &'static str,
    /// The words which show that a line was meant as this annotation, and not as prose.
    pub keywords: &'static [&'static str],
    /// What it says, and what bugb does about it.
    pub meaning: &'static str,
}

const fn verb(
    name: &'static str,
    usage: &'static str,
    keywords: &'static [&'static str],
    meaning: &'static str,
) -> Verb {
    Verb { name, usage, keywords, meaning }
}

impl Verb {
    /// The whole annotation, with its optional parts in brackets.
    pub fn form(&self) -> String {
        format!("{} [-- \"text\"]", format!("@{} {}", self.name, self.usage).trim_end())
    }
}

pub const VERBS: &[Verb] = &[
    verb(
        "asset",
        "Dotted.Path [(#id)]",
        &[],
        "Declares a component. At the head of a file, or above a function or a route, it covers that code. In a file of definitions it covers the folder or module that its name spells.",
    ),
    verb(
        "threat",
        "Name [(#id)] [[severity]] [cwe:CWE-n]",
        &[],
        "Declares a threat. Its CWEs, or else its name, match findings.",
    ),
    verb(
        "control",
        "Name [(#id)]",
        &[],
        "Declares a defence. Above a function, or under a guard's own name, it is held against the code.",
    ),
    verb("actor", "Name [(#id)]", &[], "Declares a role. An entitlement needs one."),
    verb(
        "mitigates",
        "ASSET against THREAT [using CONTROL]",
        &["against", "using", "with"],
        "Says that this code defends the asset. It lifts nothing, and a finding that gets past it needs a decision.",
    ),
    verb(
        "exposes",
        "ASSET to THREAT [[severity]] [cwe:CWE-n]",
        &["to"],
        "Says that this code is weak. It becomes a finding, or joins a traced one, and never stops a push.",
    ),
    verb(
        "confirmed",
        "THREAT on ASSET [[severity]] [cwe:CWE-n]",
        &["on"],
        "Says that the weakness was shown to be real. It becomes a finding, or joins a traced one.",
    ),
    verb(
        "accepts",
        "THREAT on ASSET",
        &["on", "to"],
        "Accepts a risk. With a reason, it lifts the findings of that threat which pass through this code. Only a person should write it.",
    ),
    verb(
        "entitles",
        "ACTOR to capability [on ASSET] [against THREAT]",
        &["to", "on", "against"],
        "Says that a role may do this by design. Its text must cite the guard as path:line. It lifts the findings behind that guard, until the guard changes.",
    ),
    verb(
        "transfers",
        "THREAT from ASSET to ASSET",
        &["from", "to"],
        "Says that another component answers for the threat. It lifts nothing.",
    ),
    verb(
        "flows",
        "ASSET -> ASSET [via mechanism]",
        &["->"],
        "Says that data moves from one asset to another. It is drawn in the diagram.",
    ),
    verb("connects", "ASSET to ASSET", &["to"], "The older form of @flows."),
    verb(
        "boundary",
        "between ASSET and ASSET [(#id)]",
        &["between", "and", "|"],
        "Says that trust changes here. The findings of a declared asset that no boundary names are only informational.",
    ),
    verb("validates", "CONTROL for ASSET", &["for"], "Says that this test checks the control."),
    verb("audit", "ASSET", &[], "Asks for a review of this code."),
    verb("review", "ASSET", &[], "The older form of @audit."),
    verb(
        "owns",
        "owner for ASSET",
        &["for"],
        "Names who looks after the asset. `bugb model` shows that beside its findings.",
    ),
    verb(
        "handles",
        "pii|phi|financial|secrets|internal|public on ASSET",
        &["on"],
        "Says which kind of data the asset holds.",
    ),
    verb(
        "assumes",
        "ASSET",
        &[],
        "States what this code relies on. It is quoted as an objection to its findings, and lifts nothing.",
    ),
    verb("feature", "\"Name\"", &[], "Labels this code as part of a feature."),
    verb("comment", "", &[], "A note for whoever reads the threat model."),
    verb(
        "shield",
        "",
        &[],
        "Keeps the function below, or at the head of a file all of it, from being sent to a language model.",
    ),
    verb(
        "shield:begin",
        "",
        &[],
        "Starts lines that are never sent to a language model. Annotations among them are not read.",
    ),
    verb("shield:end", "", &[], "Ends the lines that @shield:begin started."),
];
