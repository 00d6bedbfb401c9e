//! The Kubewarden policy: it reads an admission request, asks the core, and words the answer. It never mutates.

mod answer;
mod objects;
mod request;
#[cfg(target_arch = "wasm32")]
mod wapc;

use crd_guard_core::{Mode, Objects, Settings, judge};
use kubewarden_policy_sdk::response::ValidationResponse;
use kubewarden_policy_sdk::settings::SettingsValidationResponse;
pub use objects::Host;
use objects::KubewardenStore;
use request::Payload;

pub fn validate(payload: &[u8], host: &dyn Host) -> ValidationResponse {
    let Payload { request, settings } = match Payload::read(payload) {
        Ok(Some(payload)) => payload,
        Ok(None) => return answer::allow(),
        Err(reason) => return answer::allow_unreadable("the request", &reason),
    };
    // policy-server refuses to start on invalid settings. Should a host send them anyway, the guard stays up.
    let (settings, settings_error) = match Settings::from_json_unchecked(settings.map_or("{}", |json| json.get())) {
        Ok(settings) => (settings, None),
        Err(error) => (Settings::default(), Some(error)),
    };
    let user = request.user_info.as_ref();
    let is_excluded = user.is_some_and(|user| settings.excludes_user(user.name(), user.groups()));
    let Some(change) = request.change().filter(|_| !is_excluded) else { return answer::allow() };

    let mut store = KubewardenStore { host, account: &settings.stored_objects.service_account };
    let may_list = settings.lists_objects_of(change.subject().name());
    let objects = if may_list { Objects::Store(&mut store) } else { Objects::Unknown };
    let report = judge(change, &settings, objects, Mode::Admission);
    answer::from_report(&report, change, settings_error.as_ref())
}

pub fn validate_settings(payload: &[u8]) -> SettingsValidationResponse {
    let json = str::from_utf8(payload).map_err(|_| "settings: not UTF-8 text".to_owned());
    let message = json.and_then(|json| Settings::from_json(json).map_err(|error| error.to_string())).err();
    SettingsValidationResponse { valid: message.is_none(), message }
}
