/// Called with an activity, such as "Reading widgets.v1.example.com", which lasts until the result is dropped.
pub type StartProgress = fn(String) -> Box<dyn Progress>;

/// Hears how far a pass over the objects of one resource has come.
pub trait Progress {
    fn set_remaining(&self, objects: u64);
    fn advance(&self, objects: u64);
}
