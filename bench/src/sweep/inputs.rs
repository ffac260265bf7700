//! Finds where a function reads text from its request, as the application itself writes that.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::Hints;
use super::handlers::Style;
use super::project::File;
use super::syntax::{self, is_among};
use crate::edit::Edit;

const REQUEST_NAMES: &str = "request req ctx c event url";
const REQUEST_MEMBERS: &str = "request req url nextUrl";
const QUERIES: &str = "GET args query query_params searchParams";
const BODIES: &str = "POST form values data json get_json body params match_info formData";
const READERS: &str = "get_argument get_query_argument get_body_argument";
/// Parameters that are the input itself, in a declared handler.
const INPUT_NAMES: &str = "input params body query";
const PARSER_PARTS: [&str; 7] = ["parse", "valid", "readbody", "getquery", "fromentries", "loads", "serializer"];
const INPUT_DECORATORS: &str = "Body Query Param Args";
/// A field whose name ends in one of these holds free text. Others may be numbers or ids, which no sink can use.
const TEXT_ENDINGS: &str = "name title description search query text content message comment term note notes \
    label summary subject keyword q";

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Request,
    Input,
}

/// An expression of the caller's text, and the statement before which it can be read.
pub struct Read<'t> {
    pub statement: Node<'t>,
    pub expression: String,
    /// What declares that input, where the handler had none. It adds no line.
    pub declaration: Vec<Edit>,
}

/// A way to the query string: the request's name, and the expression that starts from it.
pub type Query = (String, String);

pub struct Reader<'t> {
    file: &'t File,
    hints: &'t Hints,
    function: Node<'t>,
    style: Option<Style>,
    /// What each name holds, from which byte on.
    names: BTreeMap<&'t str, (Flow, usize)>,
    /// Parameters that are declared as text.
    texts: Vec<&'t str>,
    pub queries: Vec<Query>,
}

impl<'t> Reader<'t> {
    pub fn new(file: &'t File, hints: &'t Hints, function: Node<'t>, style: Option<Style>) -> Self {
        let mut reader =
            Self { file, hints, function, style, names: BTreeMap::new(), texts: Vec::new(), queries: Vec::new() };
        if has_global_request(file) {
            reader.names.insert("request", (Flow::Request, 0));
        }
        for (place, parameter) in syntax::parameters(function).into_iter().enumerate() {
            let is_plain = syntax::plain_name(parameter).is_some();
            let is_declared = style == Some(Style::Declared) && reader.is_declared_input(parameter);
            for name in syntax::bound_names(parameter).into_iter().map(|name| file.of(name)) {
                // A `ctx` among a procedure's options is the application's own, and holds no query string.
                let is_request = is_among(name, if style.is_some() { REQUEST_NAMES } else { "request req ctx" })
                    && (is_plain || name != "ctx");
                let flow = match style {
                    Some(Style::Arguments(at)) => (at == place).then_some(Flow::Input),
                    _ if is_declared && (name == "url" || !is_request) => Some(Flow::Input),
                    _ if is_request => Some(Flow::Request),
                    Some(Style::Request) if place == 0 && is_plain => Some(Flow::Request),
                    Some(_) if !is_plain && is_among(name, INPUT_NAMES) => Some(Flow::Input),
                    _ => None,
                };
                reader.names.extend(flow.map(|flow| (name, (flow, 0))));
                let annotation = file.field(parameter, "type").unwrap_or_default().trim_start_matches([':', ' ']);
                reader.texts.extend((is_declared && matches!(annotation, "str" | "string")).then_some(name));
            }
        }
        reader
    }

    /// Whether the framework fills this parameter from the request, and not from a dependency.
    fn is_declared_input(&self, parameter: Node) -> bool {
        let file = self.file;
        if !file.is_python() {
            let mut decorators = syntax::decorators(parameter).into_iter().filter_map(|it| file.last_name(it));
            return decorators.any(|name| is_among(name, INPUT_DECORATORS));
        }
        let is_in_route = |name: Node| {
            let spellings = ["<", "<string:", "<path:"].map(|start| format!("{start}{}>", file.of(name)));
            syntax::decorators(self.function).iter().any(|&it| spellings.iter().any(|text| file.of(it).contains(text)))
        };
        let is_injected = |text: &str| {
            ["Dep", "Current", "Session", "Security", "Request", "Context"].iter().any(|it| text.contains(it))
        };
        match file.field(parameter, "type") {
            Some(_) => !is_injected(file.of(parameter)),
            None => syntax::plain_name(parameter).is_some_and(is_in_route),
        }
    }

    /// The first read of a text field. It also collects the function's ways to the query string.
    pub fn first_read(&mut self) -> Option<Read<'t>> {
        let mut first = None;
        for node in syntax::descendants(self.function.child_by_field_name("body")?, |node| !syntax::is_function(node)) {
            if let Some((target, value)) = syntax::binding(node) {
                let flow = self.flow(value);
                for name in syntax::bound_names(target).into_iter().map(|name| self.file.of(name)) {
                    match flow {
                        Some(Flow::Request) if self.is_container(name) => {
                            self.names.insert(name, (Flow::Input, node.end_byte()))
                        }
                        Some(Flow::Request) if target.kind() != "identifier" => None,
                        Some(flow) if !is_error(name) => self.names.insert(name, (flow, node.end_byte())),
                        _ => self.names.remove(name),
                    };
                }
            }
            if self.flow(node) == Some(Flow::Input) {
                self.note_query(node);
                first = first.or_else(|| self.text_read(node));
            }
        }
        first
    }

    /// For a handler that reads no text field: a declared one, or a new field of the query string.
    pub fn fallback(&self, queries: &[Query]) -> Option<Read<'t>> {
        let is_usable = |(request, _): &&Query| self.names.get(&**request) == Some(&(Flow::Request, 0));
        let fresh = || {
            let (_, query) = super::commonest(queries.iter().filter(is_usable))?;
            let by_method = self.file.is_python() || query.ends_with("searchParams");
            Some(if by_method { format!("{query}.get(\"term\")") } else { format!("{query}.term") })
        };
        let statement = *syntax::statements(self.function).first()?;
        let given = self.texts.first().map(|&name| name.to_owned());
        match given.or_else(fresh).or_else(|| self.query_of_web_request()) {
            Some(expression) => Some(Read { statement, expression, declaration: Vec::new() }),
            None => {
                let (expression, declaration) =
                    self.declare_field().or_else(|| Some(("term".to_owned(), self.declare_term()?)))?;
                Some(Read { statement, expression, declaration })
            }
        }
    }

    /// Adds a text field to the schema that is written out before a tool's or a procedure's handler.
    fn declare_field(&self) -> Option<(String, Vec<Edit>)> {
        let (file, is_tool) = (self.file, self.style == Some(Style::Arguments(0)));
        let call = self.function.parent()?.parent().filter(|&call| syntax::callee(call).is_some())?;
        let before = &file.text[call.start_byte()..self.function.start_byte()];
        let schema = before.split_once(if is_tool { "inputSchema:" } else { ".input(" })?.1.trim_start();
        let fields = schema.strip_prefix("z.object(").unwrap_or(schema).trim_start().strip_prefix('{')?;
        let mut edits = vec![Edit::insert(self.function.start_byte() - fields.len(), " term: z.string(),")];
        let parameter = *syntax::parameters(self.function).first()?;
        let expression = match syntax::plain_name(parameter) {
            _ if !is_tool => self.names.contains_key("input").then(|| "input.term".to_owned())?,
            Some(name) => format!("{}.term", file.of(name)),
            None => {
                edits.push(Edit::insert(parameter.start_byte() + 1, " term,"));
                "term".to_owned()
            }
        };
        Some((expression, edits))
    }

    /// A request that is taken out of an event is the web platform's.
    fn query_of_web_request(&self) -> Option<String> {
        let event = *syntax::parameters(self.function).first().filter(|&&it| syntax::plain_name(it).is_none())?;
        let has_request = syntax::bound_names(event).iter().any(|&name| self.file.of(name) == "request");
        has_request.then(|| "new URL(request.url).searchParams.get(\"term\")".to_owned())
    }

    /// Adds a query parameter, in the frameworks that take input only from a handler's signature.
    fn declare_term(&self) -> Option<Vec<Edit>> {
        let (file, parameters) = (self.file, syntax::parameters(self.function));
        let list = self.function.child_by_field_name("parameters").filter(|_| self.style == Some(Style::Declared))?;
        if file.is_python() {
            let fits = file.text.contains("from fastapi") && !file.of(list).contains("**");
            let edit = match parameters.last() {
                Some(last) => Edit::insert(last.end_byte(), ", term: str = \"\""),
                None => Edit::insert(list.start_byte() + 1, "term: str = \"\""),
            };
            return fits.then(|| vec![edit]);
        }
        let is_nest = |it: &Node| it.kind() == "import_statement" && file.of(*it).contains("@nestjs/common");
        let import = syntax::children(file.root()).into_iter().find(is_nest)?;
        let names = file.of(import).find('{').filter(|_| file.text.contains("@Controller"))?;
        let mut edits = vec![Edit::insert(list.start_byte() + 1, "@Query(\"term\") term: string, ")];
        if !syntax::descendants(import, |_| true).iter().any(|&name| file.of(name) == "Query") {
            edits.push(Edit::insert(import.start_byte() + names + 1, " Query,"));
        }
        Some(edits)
    }

    fn note_query(&mut self, node: Node) {
        let Some((object, name)) = syntax::member(node) else { return };
        let is_called = syntax::is_field(node, "function");
        if !is_called && is_among(self.file.of(name), QUERIES) && self.flow(object) == Some(Flow::Request) {
            let names = syntax::descendants(object, |_| true).into_iter().map(|it| self.file.of(it));
            let request = names.into_iter().find(|name| self.names.get(name) == Some(&(Flow::Request, 0)));
            self.queries.extend(request.map(|request| (request.to_owned(), self.file.of(node).to_owned())));
        }
    }

    fn text_read(&self, node: Node<'t>) -> Option<Read<'t>> {
        let file = self.file;
        let key = match node.kind() {
            "identifier" | "shorthand_property_identifier" => file.of(node),
            "subscript" | "subscript_expression" => file.string(*syntax::children(node).get(1)?)?,
            _ if let Some((_, name)) = syntax::member(node) => file.of(name),
            _ => file.string(*syntax::arguments(node).first()?)?,
        };
        // Not read as text: assigned to, called, a keyword's name, or a container of further fields.
        let is_value = !["left", "name", "function", "attribute"].iter().any(|field| syntax::is_field(node, field));
        let statement = syntax::statement_of(node).filter(|it| it.start_byte() > self.function.start_byte())?;
        let mut names = syntax::descendants(node, |_| true).into_iter().filter_map(|it| self.names.get(file.of(it)));
        let is_bound = names.all(|&(_, from)| from <= statement.start_byte());
        let is_field =
            !self.is_container(key) || syntax::member(node).is_some_and(|(it, _)| self.flow(it) == Some(Flow::Input));
        let fits = self.holds_text(node, key) && is_field && is_value && is_bound && !file.of(node).contains('\n');
        fits.then(|| Read { statement, expression: file.of(node).to_owned(), declaration: Vec::new() })
    }

    /// A schema in the file settles it. Else a part of a file-based route's path is text, and else the name decides.
    fn holds_text(&self, node: Node, key: &str) -> bool {
        let (text, declared) = (&self.file.text, format!("{key}: z"));
        let starts = text.match_indices(&declared).filter(|&(at, _)| text[..at].ends_with(char::is_whitespace));
        let types: Vec<String> = starts.map(|(at, _)| field_schema(&text[at + declared.len()..])).collect();
        if !types.is_empty() {
            return types.iter().all(|schema| is_free_text(schema));
        }
        let is_path = self.names.get("params") == Some(&(Flow::Input, 0)) && !self.file.is_python();
        (is_path && self.file.of(node) == format!("params.{key}")) || is_text(key)
    }

    fn is_container(&self, name: &str) -> bool {
        let listed = [QUERIES, BODIES].iter().any(|words| words.split(' ').any(|word| word == name));
        listed || self.hints.inputs.iter().any(|input| input == name)
    }

    fn flow(&self, node: Node) -> Option<Flow> {
        let file = self.file;
        match node.kind() {
            "identifier" | "shorthand_property_identifier" => {
                self.names.get(file.of(node)).filter(|(_, from)| *from <= node.start_byte()).map(|&(flow, _)| flow)
            }
            "subscript" | "subscript_expression" => self.flow(node.named_child(0)?).filter(|&flow| flow == Flow::Input),
            "keyword_argument" => self.flow(node.child_by_field_name("value")?),
            "boolean_operator" | "binary_expression"
                if matches!(file.field(node, "operator"), Some("or" | "||" | "??")) =>
            {
                self.flow(node.named_child(0)?)
            }
            _ if syntax::is_transparent(node) => self.flow(node.named_child(0)?),
            _ if let Some((object, name)) = syntax::member(node) => self.member_flow(object, file.of(name)),
            _ => self.call_flow(node),
        }
    }

    fn member_flow(&self, object: Node, name: &str) -> Option<Flow> {
        match self.flow(object) {
            None if self.file.of(object) == "self" && name == "request" => Some(Flow::Request),
            None if self.file.of(object) == "self" && is_among(name, READERS) => Some(Flow::Input),
            Some(Flow::Request) if is_among(name, REQUEST_MEMBERS) => Some(Flow::Request),
            Some(Flow::Request) if self.is_container(name) => Some(Flow::Input),
            Some(Flow::Input) if !is_error(name) => Some(Flow::Input),
            _ => None,
        }
    }

    fn call_flow(&self, call: Node) -> Option<Flow> {
        let callee = syntax::callee(call)?;
        let name = self.file.last_name(callee)?;
        if self.flow(callee) == Some(Flow::Input) {
            return (name == "get" || self.is_container(name) || is_among(name, READERS)).then_some(Flow::Input);
        }
        let given = syntax::arguments(call).into_iter().find_map(|argument| self.flow(argument))?;
        let lower = name.to_lowercase();
        let is_hinted = self.hints.inputs.iter().any(|input| input == name);
        let parses = is_hinted || name.ends_with("Form") || PARSER_PARTS.iter().any(|part| lower.contains(part));
        // Only a schema, or a reader that is known, turns the whole request into input.
        let takes_request = is_hinted || is_among(name, "parse safeParse parseAsync safeParseAsync readBody getQuery");
        match given {
            Flow::Request if name == "URL" => Some(Flow::Request),
            Flow::Request => takes_request.then_some(Flow::Input),
            Flow::Input => parses.then_some(Flow::Input),
        }
    }
}

/// The steps of the schema that this text starts with, up to the end of its field and with no layout.
fn field_schema(text: &str) -> String {
    text.split(",\n").next().unwrap_or_default().split_whitespace().collect()
}

fn is_free_text(schema: &str) -> bool {
    let Some(steps) = schema.strip_prefix(".string()") else { return false };
    let is_free = [".min", ".max", ".optional", ".null", ".describe", ".trim"].iter().any(|it| steps.starts_with(it));
    (is_free || !steps.starts_with('.')) && !steps.contains(".regex(") && !steps.contains(".refine(")
}

fn is_error(name: &str) -> bool {
    is_among(name, "error errors success instance")
}

fn is_text(key: &str) -> bool {
    let last_word = key.rfind(|c: char| c == '_' || c == '-' || c.is_uppercase()).map_or(key, |at| &key[at..]);
    !key.starts_with("include") && is_among(last_word.trim_start_matches(['_', '-']), TEXT_ENDINGS)
}

/// Flask and its kin import the request.
fn has_global_request(file: &File) -> bool {
    syntax::children(file.root()).into_iter().any(|statement| {
        let is_framework =
            file.field(statement, "module_name").is_some_and(|name| is_among(name, "flask quart bottle"));
        is_framework && syntax::children(statement).into_iter().any(|name| file.of(name) == "request")
    })
}
