//! The C API. `include/spvt.h` describes each function for its callers.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{panic, ptr, slice};

use spv_translate::{Action, Error, ErrorKind, Format, Job, Options};

#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Ok,
    Malformed,
    Unsupported,
    Forbidden,
    Limit,
    WrongCall,
    Internal,
}

/// `spvt_result`.
#[derive(Default)]
pub struct Outcome {
    status: Status,
    /// The output's bytes and at least one zero, held as words for their alignment.
    words: Vec<u32>,
    size: usize,
    error: Option<CString>,
    warnings: CString,
}

impl Outcome {
    fn of_bytes(bytes: &[u8]) -> Self {
        let (whole, rest) = bytes.as_chunks();
        let mut last = [0; 4];
        last[..rest.len()].copy_from_slice(rest);
        let words = whole.iter().copied().chain([last]).map(u32::from_ne_bytes).collect();
        Self { words, size: bytes.len(), ..Self::default() }
    }

    fn failure(status: Status, message: &str) -> Self {
        Self { status, error: Some(c_string(message)), ..Self::default() }
    }

    fn of_error(error: &Error, input: &[u8]) -> Self {
        let status = match error.kind() {
            ErrorKind::Malformed => Status::Malformed,
            ErrorKind::Forbidden => Status::Forbidden,
            ErrorKind::Limit => Status::Limit,
            _ => Status::Unsupported,
        };
        Self::failure(status, &error.describe(input))
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\00")).unwrap_or_default()
}

fn translate(
    action: &Action,
    input: Option<&[u8]>,
    options: Option<&CStr>,
    format: Option<&CStr>,
) -> Result<Outcome, String> {
    let input = input.ok_or("the input is NULL")?;
    let options = options.map(CStr::to_str).transpose().map_err(|_| "the options are not UTF-8")?;
    let read = |text: &str| Options::from_ron(text).map_err(|it| it.describe(text.as_bytes()));
    let options = options.map(read).transpose()?.unwrap_or_default();
    let named = |name: &CStr| {
        Format::from_name(name.to_bytes()).ok_or_else(|| format!("there is no format {name:?}"))
    };
    let mut job = Job::new(&options);
    let outcome = match job.run(action, input, format.map(named).transpose()?) {
        Ok(output) => Outcome::of_bytes(&output.into_bytes()),
        Err(error) => Outcome::of_error(&error, input),
    };
    Ok(Outcome { warnings: c_string(&job.trace.warnings.join("\n")), ..outcome })
}

/// # Safety
/// `input` is null or has `size` bytes, and each string is null or ends in a zero.
unsafe fn call(
    action: &Action,
    input: *const c_void,
    size: usize,
    strings: [*const c_char; 2],
) -> Box<Outcome> {
    // SAFETY: the caller vouches for `size` bytes.
    let input = (!input.is_null()).then(|| unsafe { slice::from_raw_parts(input.cast(), size) });
    // SAFETY: the caller vouches for the zero at the end.
    let [options, format] =
        strings.map(|it| (!it.is_null()).then(|| unsafe { CStr::from_ptr(it) }));
    // A fault of ours must not take the host down.
    Box::new(match panic::catch_unwind(|| translate(action, input, options, format)) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(message)) => Outcome::failure(Status::WrongCall, &message),
        Err(_) => Outcome::failure(Status::Internal, "spv-translate has a fault; please report it"),
    })
}

/// # Safety
/// `input` is null or has `size` bytes, and each string is null or ends in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvt_to_spirv(
    input: *const c_void,
    size: usize,
    options: *const c_char,
    format: *const c_char,
) -> Box<Outcome> {
    // SAFETY: our caller promises what `call` asks for.
    unsafe { call(&Action::ToSpirv, input, size, [options, format]) }
}

/// # Safety
/// As for [`spvt_to_spirv`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvt_from_spirv(
    input: *const c_void,
    size: usize,
    options: *const c_char,
    format: *const c_char,
) -> Box<Outcome> {
    // SAFETY: our caller promises what `call` asks for.
    unsafe { call(&Action::FromSpirv, input, size, [options, format]) }
}

/// # Safety
/// As for [`spvt_to_spirv`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvt_round_trip(
    input: *const c_void,
    size: usize,
    options: *const c_char,
) -> Box<Outcome> {
    // SAFETY: our caller promises what `call` asks for.
    unsafe { call(&Action::RoundTrip, input, size, [options, ptr::null()]) }
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_status(result: Option<&Outcome>) -> Status {
    result.map_or(Status::WrongCall, |result| result.status)
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_data(result: Option<&Outcome>) -> *const c_void {
    result.filter(|it| it.status == Status::Ok).map_or(ptr::null(), |it| it.words.as_ptr().cast())
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_size(result: Option<&Outcome>) -> usize {
    result.map_or(0, |result| result.size)
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_error(result: Option<&Outcome>) -> *const c_char {
    result.and_then(|result| result.error.as_deref()).map_or(ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_warnings(result: Option<&Outcome>) -> *const c_char {
    result.map_or(c"", |result| &result.warnings).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_result_free(result: Option<Box<Outcome>>) {
    drop(result);
}

#[unsafe(no_mangle)]
pub extern "C" fn spvt_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
