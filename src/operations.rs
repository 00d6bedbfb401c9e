//! What the policy does with a request and with its settings, whoever calls it.

use crd_guard_core::{Mode, Objects, Outline, Settings, judge_with};

use crate::answer;
use crate::incoming::Incoming;
use crate::note::Note;
use crate::objects::{Host, KubewardenStore};
use crate::request::Payload;
use crate::response::Response;

pub fn respond(payload: &[u8], host: &dyn Host) -> Response {
    // Growing memory is a system call in the host, which the allocator would make for every 64 KiB.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
    match simdutf8::basic::from_utf8(payload) {
        Ok(json) => response_to(&Outline::of_payload(json), host),
        Err(_) => answer::allow_unreadable("the request", "it is not UTF-8 text"),
    }
}

fn response_to<'a>(payload: &'a Outline<'a>, host: &dyn Host) -> Response {
    let Payload { request, settings } = match Payload::read(payload) {
        Ok(Some(payload)) => payload,
        Ok(None) => return answer::allow(),
        Err(reason) => return answer::allow_unreadable("the request", &reason),
    };
    // policy-server refuses to start on invalid settings. Should a host send them anyway, the guard stays up.
    let (mut settings, settings_error) = match Settings::from_json_unchecked(settings.map_or("{}", |json| json.get())) {
        Ok(settings) => (settings, None),
        Err(error) => (Settings::default(), Some(error)),
    };
    let Some(change) = request.change() else { return answer::allow() };
    if settings.waivers.iter().any(|waiver| waiver.expires.is_some()) {
        settings.now = Incoming::read(payload, change).and_then(|incoming| incoming.time());
    }
    let note = Note::read(payload, change, &settings);

    let user = request.user_info.as_ref();
    let response = if user.is_some_and(|user| settings.excludes_user(user.name(), user.groups())) {
        answer::allow()
    } else {
        let mut store = KubewardenStore { host, account: &settings.stored_objects.service_account };
        let may_list = settings.lists_objects_of(change.subject().name());
        let objects = if may_list { Objects::Store(&mut store) } else { Objects::Unknown };
        let rollback = note.as_ref().and_then(|note| note.rollback);
        let report = judge_with(change, &settings, objects, Mode::Admission, rollback);
        answer::from_report(&report, change, &settings, settings_error.as_ref())
    };
    Response { mutation: note.filter(|_| response.accepted).and_then(Note::written), ..response }
}

pub fn fault_in_settings(payload: &[u8]) -> Option<String> {
    let json = str::from_utf8(payload).map_err(|_| "settings: not UTF-8 text".to_owned());
    json.and_then(|json| Settings::from_json(json).map_err(|error| error.to_string())).err()
}
