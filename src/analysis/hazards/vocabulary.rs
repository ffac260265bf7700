//! The word lists of `queries/hazards.toml`, which says what each is for.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::analysis::words::{List, words};

pub static HINTS: LazyLock<Hints> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../queries/hazards.toml")).expect("the built-in lists are valid")
});

macro_rules! hints {
    ($($list:ident)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Hints {
            $(pub $list: List,)*
        }
    };
}

hints! {
    request request_part connection supplied setting setting_holder own_place carrier reading_call keeping_call translation
    number_call number_member markup_member number_field number_type text_method adding_call merging_call ending_call
    membership_call blind_call resolving_call scheme peer listening_call own_event control_event handler_decorator request_type message controller_place
    upload spooled_path sent_name archive_listing socket_read shell_call program remote_shell file_verb file_noun fetching_call address
    http_verb http_client redirecting_call document_query structured_part deep_setter prototype_key html_tag message_call
    script_loader node_call written_text file_name folder own_service redirect_target sql_piece schema_name column_name
    preparing_call asking_call ending_test schema document_search link_attribute handed_address handed_path showing_call
    sql_clause browser_folder browser_module browser_global developer_folder developer_root developer_file
}

pub fn starts_with_word(name: &str, list: &List) -> bool {
    words(name).first().is_some_and(|word| list.has(word))
}

pub fn ends_with_word(name: &str, list: &List) -> bool {
    words(name).last().is_some_and(|word| list.has(word))
}

/// `settings`, `appConfig`, `config_data` or `BASE_URL`, but not `configItem`.
pub fn names_setting(name: &str) -> bool {
    let is_shouted = name.len() > 2 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase);
    let holds_settings = || ends_with_word(name, &HINTS.setting) || ends_with_word(name, &HINTS.setting_holder);
    is_shouted || (HINTS.setting.matches(name) && holds_settings()) || HINTS.own_place.has(name)
}

/// Whether the path says that only developers run the file.
pub fn is_developers(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    HINTS.developer_file.has(name)
        || HINTS.developer_root.has(path.split('/').next().unwrap_or_default())
        || folders.split('/').any(|folder| folder.starts_with('.') || HINTS.developer_folder.has(folder))
}
