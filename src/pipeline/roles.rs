//! Tells application code from tests, vendored and generated files and installed packages, by common conventions.

use rustc_hash::FxHashSet;

use crate::analysis::{FileRole, is_library_folder};

const INSTALLED_FOLDERS: &[&str] =
    &["node_modules", "bower_components", "jspm_packages", "site-packages", "dist-packages", "__pypackages__", ".yarn"];
const VIRTUALENV_FOLDERS: &[&str] = &["bin", "Scripts", "lib", "Lib", "lib64", "share"];
const TEST_FOLDERS: &[&str] =
    &["test", "tests", "__tests__", "__test__", "__mocks__", "__fixtures__", "spec", "e2e", "cypress", "testdata"];
const TEST_SUFFIXES: &[&str] = &[".test", ".spec", ".e2e", ".e2e-spec", ".cy", ".stories", "_test", "_tests"];
const VENDORED_FOLDERS: &[&str] =
    &["vendor", "vendors", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "3rdparty"];
/// Folders whose files are served as they are.
const SERVED_FOLDERS: &[&str] = &["static", "assets", "public"];
const GENERATED_FOLDERS: &[&str] = &["dist", "generated", "__generated__", ".next", ".nuxt", ".svelte-kit", ".output"];
const GENERATED_SUFFIXES: &[&str] =
    &[".min", "-min", ".bundle", ".chunk", ".generated", ".gen", "_pb2", "_pb2_grpc", "_pb"];
/// A folder below one of these is named after a URL or a feature: `routes/vendor/`, `pages/api/test/`.
const ROUTING_FOLDERS: &[&str] = &["routes", "routers", "pages", "controllers", "modules", "features"];

/// The folders of one snapshot that their files say something about.
pub(super) struct Layout<'a> {
    virtualenvs: Vec<&'a str>,
    /// Where a package's manifest is, so that `build/` there is its output.
    package_roots: FxHashSet<&'a str>,
    /// Django applications, which are the project's own whatever their names.
    applications: FxHashSet<&'a str>,
    /// Python's packages, each without its `/`.
    packages: FxHashSet<&'a str>,
}

impl<'a> Layout<'a> {
    pub fn of(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut layout = Self {
            virtualenvs: Vec::new(),
            package_roots: [""].into_iter().collect(),
            applications: FxHashSet::default(),
            packages: FxHashSet::default(),
        };
        for (folder, name) in paths.map(split) {
            match name {
                "pyvenv.cfg" if !folder.is_empty() => layout.virtualenvs.push(folder),
                "package.json" | "pyproject.toml" | "setup.py" => _ = layout.package_roots.insert(folder),
                "apps.py" | "urls.py" => _ = layout.applications.insert(folder),
                "__init__.py" => _ = layout.packages.insert(folder.trim_end_matches('/')),
                _ => {}
            }
        }
        layout
    }

    /// Keeps, of the marks that set files aside, only those that `trusted` has too.
    pub fn vouched_by(mut self, trusted: Self) -> Self {
        self.virtualenvs.retain(|folder| trusted.virtualenvs.contains(folder));
        self.package_roots.retain(|folder| trusted.package_roots.contains(folder));
        self.packages.retain(|folder| trusted.packages.contains(folder));
        self.applications.extend(trusted.applications);
        self
    }

    /// The outermost folder of installed packages that holds `path`.
    pub fn installed_in<'p>(&self, path: &'p str) -> Option<&'p str> {
        // People make a virtualenv in their project's own folder too, so only what it fills is installed.
        let is_filled = |whole: &str, name: &str| {
            self.virtualenvs.contains(&&whole[..whole.len() - name.len() - 1]) && VIRTUALENV_FOLDERS.contains(&name)
        };
        folders(path).find(|(whole, name)| INSTALLED_FOLDERS.contains(name) || is_filled(whole, name)).map(|it| it.0)
    }

    /// The innermost folder above `path` that has a package's manifest.
    pub fn package_of(&self, path: &str) -> &'a str {
        folders(path).filter_map(|(whole, _)| self.package_roots.get(whole).copied()).last().unwrap_or_default()
    }

    pub fn role(&self, path: &str) -> FileRole {
        let name = split(path).1;
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let is_python = name.ends_with(".py");
        // Frameworks that route by file name keep these under folders that spell the URL.
        let mut is_routed = !is_python && matches!(stem, "route" | "page" | "+server" | "+page.server");
        let mut is_served = false;
        for (whole, folder) in folders(path) {
            let is_any = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(folder));
            let is_url = is_routed && !folder.starts_with(['_', '.']) && folder != "tests";
            let is_vendored = is_any(VENDORED_FOLDERS) || (is_served && names_library(folder));
            // A project may keep the tests of its package `shop` beside it, in `shop_tests`.
            let tested = whole.strip_suffix("_tests/").filter(|name| self.packages.contains(name));
            if (is_any(TEST_FOLDERS) && !is_url) || tested.is_some() {
                return FileRole::Test;
            } else if is_vendored && !is_url && !self.applications.contains(whole) {
                return FileRole::Vendored;
            } else if !is_url
                && (is_any(GENERATED_FOLDERS)
                    || (folder == "build" && self.package_roots.contains(&whole[..whole.len() - "build/".len()])))
            {
                return FileRole::Generated;
            }
            is_routed |= is_any(ROUTING_FOLDERS);
            is_served |= is_any(SERVED_FOLDERS);
        }
        let ends_with_any = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
        if ends_with_any(TEST_SUFFIXES)
            || (is_python && (stem.starts_with("test_") || matches!(stem, "tests" | "conftest")))
        {
            FileRole::Test
        } else if ends_with_any(GENERATED_SUFFIXES) || (!is_python && is_bundle(path, stem)) {
            FileRole::Generated
        } else {
            FileRole::Application
        }
    }
}

/// A bundler's output among the files that are served as they are: `main.94b01c79.js`, `main-CA4_OjGq.js`.
fn is_bundle(path: &str, stem: &str) -> bool {
    const SHORT_HASH: usize = 8;
    let is_hex = |hash: &str| hash.len() >= SHORT_HASH && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_base64 = |hash: &[u8]| {
        let is_word_like = hash[1..].iter().all(|byte| byte.is_ascii_lowercase() || matches!(byte, b'-' | b'_'));
        !is_word_like && hash.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    let is_hashed = stem.rsplit_once(['.', '-']).is_some_and(|(_, hash)| is_hex(hash))
        || matches!(stem.as_bytes().last_chunk::<{ SHORT_HASH + 1 }>(), Some([b'.' | b'-', hash @ ..]) if is_base64(hash));
    is_hashed && folders(path).any(|(_, name)| SERVED_FOLDERS.contains(&name))
}

/// A library as its makers pack it: `tinymce`, `select2-4.0.13` or `chart.js@4.4`.
fn names_library(name: &str) -> bool {
    let is_version = |text: &str| text.contains('.') && text.split('.').all(|part| part.parse::<u16>().is_ok());
    name.rsplit_once(['-', '@']).is_some_and(|(_, end)| is_version(end.trim_start_matches('v')))
        || is_library_folder(name)
}

/// Application code that only developers run: scripts, examples, tools' settings and local settings.
pub(super) fn is_for_development(path: &str) -> bool {
    const FOLDERS: &[&str] = &[
        "scripts",
        "example",
        "examples",
        "demo",
        "demos",
        "samples",
        "docs",
        "bench",
        "benchmarks",
        "seeds",
        "seeders",
    ];
    let name = split(path).1;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let says = |text: &str, words: &[&str]| text.split(['/', '.', '_', '-']).any(|word| words.contains(&word));
    let is_local_settings = says(stem, &["dev", "development", "local"])
        && says(path, &["settings", "config", "configs", "env", "environments"]);
    // Below `src/`, `database.config.ts` is the application's own.
    let is_tool_settings = stem.ends_with(".config")
        && !folders(path).any(|(_, name)| matches!(name, "src" | "app" | "config" | "server"));
    is_local_settings || is_tool_settings || stem == "seed" || folders(path).any(|(_, name)| FOLDERS.contains(&name))
}

/// A path's folder, with its `/`, and its name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Each folder above a file, outermost first: its path with a `/`, and its name.
fn folders(path: &str) -> impl Iterator<Item = (&str, &str)> {
    memchr::memchr_iter(b'/', path.as_bytes()).map(|slash| (&path[..=slash], split(&path[..slash]).1))
}

#[cfg(test)]
mod tests {
    use FileRole::{Application, Generated, Test, Vendored};

    use super::*;

    #[test]
    fn conventions() {
        let layout = Layout::of(["web/package.json", "shop/vendor/apps.py", "shop/__init__.py"].into_iter());
        let expected = [
            ("tests/helpers.py", Test),
            ("shop/test_orders.py", Test),
            ("shop/tests.py", Test),
            ("src/orders.spec.ts", Test),
            ("src/routes/__tests__/orders.js", Test),
            ("src/modules/orders/tests/setup.ts", Test),
            ("static/vendor/chart.js", Vendored),
            ("shop_tests/utils.py", Test),
            ("lab_tests/views.py", Application),
            ("shop/static/js/TinyMCE/plugins/link.js", Vendored),
            ("public/lib/select2-4.0.13/select2.js", Vendored),
            ("src/editor/tinymce/setup.js", Application),
            ("shop-1.2.0/static/js/cart.js", Application),
            ("static/step-2/cart.js", Application),
            ("web/build/main.js", Generated),
            ("api/orders_pb2.py", Generated),
            ("shop/static/js/app.cc5385e727e0.js", Generated),
            ("shop/static/assets/main-CA4_Oj-q.js", Generated),
            ("shop/static/js/user-settings.js", Application),
            ("db/migrations/orders-20240101.js", Application),
            ("src/build/runner.ts", Application),
            ("shop/migrations/0001_initial.py", Application),
            ("examples/server.js", Application),
            ("shop/contest.py", Application),
            ("shop/latest/views.py", Application),
            ("shop/vendor/views.py", Application),
            ("src/routes/vendor/orders.js", Application),
            ("pages/api/test/mail.ts", Application),
            ("app/api/test/route.ts", Application),
        ];
        for (path, role) in expected {
            assert_eq!(layout.role(path), role, "{path}");
        }
    }

    #[test]
    fn development_code() {
        for path in
            ["scripts/load.py", "webpack.config.js", "site/settings/dev.py", "local_settings.py", "prisma/seed.ts"]
        {
            assert!(is_for_development(path), "{path}");
        }
        for path in ["src/database.config.ts", "site/settings/base.py", "auth/local.js", "agent/tools/fetch.py"] {
            assert!(!is_for_development(path), "{path}");
        }
    }

    #[test]
    fn installed_packages_are_found_by_name_or_by_a_virtualenvs_mark() {
        let layout = Layout::of(["tools/py311/pyvenv.cfg"].into_iter());
        assert_eq!(layout.installed_in("web/node_modules/a/node_modules/b.js"), Some("web/node_modules/"));
        assert_eq!(layout.installed_in("tools/py311/lib/site-packages/a.py"), Some("tools/py311/lib/"));
        assert_eq!(layout.installed_in("tools/py311/app.py"), None);
        assert_eq!(layout.installed_in("env/settings.py"), None);
    }
}
