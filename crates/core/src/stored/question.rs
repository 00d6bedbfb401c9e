use super::schema_check::SchemaCheck;

/// One thing to ask of every object. The numbers are indices of findings.
pub enum Question<'f, 'a> {
    Exists(usize),
    ManagedThrough(usize, String),
    Survives(SchemaCheck<'f, 'a>),
}

impl Question<'_, '_> {
    pub fn findings(&self) -> Vec<usize> {
        match self {
            Self::Exists(index) | Self::ManagedThrough(index, _) => vec![*index],
            Self::Survives(check) => check.members.iter().map(|(index, _)| *index).collect(),
        }
    }
}
