//! The word lists of `queries/vocabulary.toml`, which says what each is for.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::rules::models::access::Effect;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

pub static WORDS: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../queries/vocabulary.toml")).expect("the built-in vocabulary is valid")
});

macro_rules! vocabulary {
    (lists { $($list:ident)* } names { $($name:ident)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Vocabulary {
            $(pub $list: List,)*
            $(pub $name: Name,)*
            pub import_aliases: Vec<(String, String)>,
            pub sql_statements: Vec<(List, Vec<List>)>,
            pub sql_effects: Vec<(List, String, Effect)>,
            pub role_ranks: Vec<List>,
            pub refusal_names: Vec<(u16, List)>,
            pub every_column: Vec<String>,
            pub refusal_texts: Vec<String>,
            pub sanitiser_subjects: Vec<(List, Kinds)>,
            pub sure_sanitiser_subjects: Vec<(List, SinkKind)>,
            pub template_tags: Vec<(List, SinkKind)>,
            pub validator_subjects: Vec<(List, SinkKind)>,
        }
    };
}

vocabulary! {
    lists {
        role presence absence credential principal guard no_guard identity caller caller_filler permission
        permission_test login_test verifier anti_forgery one_time_value no_secret question_prefix opt_out
        redirect login_page status_field ordinary_role administrator overriding_role key plain_id id_suffix
        personal_owner tenant privileged_field unguessable counting resource_suffix public_route managed_by_id
        user_table password bystander membership rank_field published reaction own_route read_permission write_permission account_key
        privilege_flag relation_call many_relation_call relation_option model_detail user_model_setting table_member
        stored_secret page_parameter noun_suffix negation closing_option closed_field form_getter
        admin_area whole_store sign_up_route sign_in_field signed_route signature verifying api_prefix check no_check
        validation fault assertion sanitiser encoder encoded_markup untrusted_session_field sure_sanitiser
        no_sanitiser autoescape_option escaping_option markup_option validator_verb validator_aim
        redirecting_call redirect_target about_caller about_ownership overriding_test rendering_call
        handler_param receiver_param routing_call middleware_call remote_call serving_decorator controller_decorator
        remote_package serving_prefix request_part no_registration label_option method_option handler_option layer_option data_package
        request_param response_param callback_param no_data_param application_param error_param
        short_error_param logging log_level interpreter script_option obedient_program opening_call writing_note
        markup_type request_member response_type response_status response_media_type url_host url_query url_path
        url_fixed_part wrapped_option query_operator rows_member rows_class_suffix view_model controller_suffix
        validated_data form_state own_validator field_hook_prefix field_hook free_text_column restricting_option any_error
        local_tool reading_note form_hook listing_keyword
        searching_call fetching_call building_call sql_comparison remote_shell path_separator schema_options other_keys_option
        body_member other_keys_kept schema_passed schema_failed checked_data unchecked_data
        restricting_method object_hint framework_hint converter strict_converter file_method matcher_export
        nonce quota account_state stranger login_column upload_member mixin_setting describing harmless gate_verb
        gate_subject reading_method reading_methods lookup_verb paging settings_holder http_method answering_call
        shared_file_test path_class form_test schema_call address_filter settings_table
        file_test admin_door inert_call console kept_log_level escaping_logger escaping_placeholder session_writer account_table
        typed_password stored_password password_hasher some_columns dropping_columns hiding_columns
        open_to_forgery forgery_defence form_parser cookie_login header_login
        build_folder sql_query preloaded_module own_folder
        text_field address_field own_text no_page_data reply failure reply_text state_setter option_data option_methods option_computed
        option_watchers option_hook option_function view_records same_rows
        library_folder notice_library leaving_name name_field own_window no_record remote_client json_call processor_setting message_tags
    }
    names {
        unnamed_reply listed_record state_provider view_template view_render view_context view_rows all_rows view_record_name
        hook_prefix state_method option_provide option_inject store_member processor_request flashed_messages
        manager_member model_member view_record form_options form_fields form_record form_data provider_token
        provider_class path_type resolved_path route_method route_path
        view_key form_excluded form_read_only form_extra form_all_fields
    }
}

/// It is never freed. Reading a struct of so many fields that need dropping takes minutes to compile.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct List {
    entries: &'static [Name],
    by_initial: &'static [Word],
}

struct Word {
    initial: u8,
    letters: Box<[u8]>,
    is_stem: bool,
}

impl Word {
    fn of(entry: &str) -> Option<Self> {
        let letters = entry.trim_end_matches('*').as_bytes();
        Some(Self { initial: *letters.first()?, letters: letters.into(), is_stem: entry.ends_with('*') })
    }

    fn fits(&self, word: &[u8]) -> bool {
        (self.letters.len() == word.len() || (self.is_stem && self.letters.len() < word.len()))
            && self.letters.iter().zip(word).all(|(own, letter)| *own == letter.to_ascii_lowercase())
    }
}

impl From<String> for List {
    fn from(text: String) -> Self {
        let entries: Vec<_> = text.split(' ').map(Name::from).collect();
        let mut by_initial: Vec<_> = text.split(' ').filter_map(Word::of).collect();
        by_initial.sort_by_key(|word| word.initial);
        Self { entries: entries.leak(), by_initial: by_initial.leak() }
    }
}

impl List {
    pub fn iter(&self) -> impl Iterator<Item = Name> + '_ {
        self.entries.iter().copied()
    }

    /// Whether the name itself is an entry.
    pub fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.as_str() == name)
    }

    /// The same, and quicker.
    pub fn has_name(&self, name: Name) -> bool {
        self.entries.contains(&name)
    }

    /// Whether a word of the name is in the list, where `stem*` stands for any word that starts so.
    pub fn matches(&self, name: &str) -> bool {
        split(name).map(str::as_bytes).any(|word| {
            let initial = word[0].to_ascii_lowercase();
            let first = self.by_initial.partition_point(|entry| entry.initial < initial);
            self.by_initial[first..].iter().take_while(|entry| entry.initial == initial).any(|entry| entry.fits(word))
        })
    }

    /// Whether the name's words spell an entry: `user`, `user_id` and `userId` do, and `user_agent` does not.
    pub fn is_meant_by(&self, name: &str) -> bool {
        let is_suffix = |at: usize, word: &str| WORDS.id_suffix.has(word) || (at > 0 && word == "uid");
        let words = words(name).into_iter().enumerate().filter(|(at, word)| !is_suffix(*at, word));
        self.has(
            words.map(|(_, word)| word).collect::<String>().trim_end_matches(|letter: char| letter.is_ascii_digit()),
        )
    }
}

/// The words of `snake_case`, `camelCase`, `kebab-case` or a path, as they are written.
pub fn split(name: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut at) = (name.as_bytes(), 0);
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(is_letter)?;
        let starts_word = |at: usize| {
            let ends_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym)
        };
        at = (start + 1..bytes.len()).find(|at| !is_letter(&bytes[*at]) || starts_word(*at)).unwrap_or(bytes.len());
        Some(&name[start..at])
    })
}

/// The words of a name, in lower case.
pub fn words(name: &str) -> Vec<String> {
    split(name).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_every_naming_style() {
        assert_eq!(words("isAPIKey_valid-now/x"), ["is", "api", "key", "valid", "now", "x"]);
    }
}
