use std::path::PathBuf;
use std::time::Duration;

pub struct Options {
    /// Without it, nothing is changed.
    pub apply: bool,
    pub allow_data_loss: bool,
    pub backup_dir: PathBuf,
    pub concurrency: usize,
    /// How old the CRD's last change must be before the first write.
    pub settle: Duration,
    /// How many objects to name for each field or error.
    pub max_names: usize,
}
