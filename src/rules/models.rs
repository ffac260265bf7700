//! Library models.

pub struct Models;

impl Models {
    pub fn load(_own: &[super::RuleFile]) -> anyhow::Result<Self> {
        Ok(Self)
    }
}
