//! The families of flaw, and the CWEs that belong to each.

pub const ACCESS_CONTROL: &str = "access-control";

/// The first CWE is the one that a new case gets when it names none.
pub const FAMILIES: [(&str, &[u32]); 12] = [
    (ACCESS_CONTROL, &[284, 269, 285, 287, 306, 425, 566, 639, 862, 863, 915]),
    ("sql-injection", &[89, 564, 943]),
    ("nosql-injection", &[943, 89]),
    ("command-injection", &[78, 77, 88]),
    ("code-injection", &[94, 95, 96, 917, 1336]),
    ("path-traversal", &[22, 23, 29, 36, 73]),
    ("ssrf", &[918]),
    ("open-redirect", &[601]),
    ("xss", &[79, 80, 116]),
    ("deserialization", &[502]),
    ("xxe", &[611, 776]),
    ("prototype-pollution", &[1321, 915]),
];

/// Empty for a family that is not listed: its cases match by their own CWE alone.
pub fn cwes_of(family: &str) -> &'static [u32] {
    FAMILIES.iter().find(|(name, _)| *name == family).map_or(&[], |(_, cwes)| cwes)
}

/// Every CWE that the text names, as in `CWE-89: SQL injection` or `external/cwe/cwe-089`.
pub fn cwes_in(text: &str) -> Vec<u32> {
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text.to_ascii_lowercase().split("cwe-").skip(1).filter_map(number).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn cwes_are_read_in_each_tools_spelling() {
        assert_eq!(super::cwes_in("CWE-89: SQL, external/cwe/cwe-079, CWE-other, 22"), [89, 79]);
    }
}
