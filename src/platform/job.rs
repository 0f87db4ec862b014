//! Job Objects, which on Windows hold a child together with all that it starts.
//!
//! A job outlives its handle, so that a git whose server is killed can finish and let go of its locks.

use std::collections::BTreeMap;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::PathBuf;
use std::process::Child;
use std::ptr;

use parking_lot::Mutex;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JobObjectBasicProcessIdList, QueryInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_TERMINATE, QueryFullProcessImageNameW,
    TerminateProcess,
};

/// By the id of the child that each was made for.
static JOBS: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());

/// Puts `child` in a job of its own.
pub fn enclose(child: &Child) {
    // SAFETY: both arguments may be null, and the result is a new handle or null.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let Ok(job) = OwnedHandle::try_from(job) else { return };
    // SAFETY: both handles are open.
    if unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) } != 0 {
        JOBS.lock().insert(child.id(), job);
    }
}

/// Forgets the job, whose members run on.
pub fn release(leader: u32) {
    JOBS.lock().remove(&leader);
}

/// Ends the members that are not the program `name`. Windows cannot ask git to end, and a git that is killed leaves its
/// locks. But it waits for a hook, a filter or a signer, and once that has gone it cleans up by itself.
pub fn terminate_all_but(leader: u32, name: &str) {
    for id in members(leader) {
        // SAFETY: the result is a new handle or null.
        let process = unsafe {
            HandleOrNull::from_raw_handle(OpenProcess(
                PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION,
                0,
                id,
            ))
        };
        if let Ok(process) = OwnedHandle::try_from(process)
            && !program_of(&process).file_stem().is_some_and(|own| own.eq_ignore_ascii_case(name))
        {
            // SAFETY: the handle is open.
            unsafe { TerminateProcess(process.as_raw_handle(), 1) };
        }
    }
}

fn program_of(process: &OwnedHandle) -> PathBuf {
    let mut path = vec![0_u16; 1 << 15];
    let mut length = path.len() as u32;
    // SAFETY: the handle is open, and `length` is the room in `path`.
    let is_known =
        unsafe { QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length) };
    path.truncate(if is_known == 0 { 0 } else { length as usize });
    String::from_utf16_lossy(&path).into()
}

/// Ends every member.
pub fn terminate(leader: u32) {
    if let Some(job) = JOBS.lock().get(&leader) {
        // SAFETY: the handle is open while the table is locked.
        unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
    }
}

/// The ids of the members that still run, or of the first 256.
pub fn members(leader: u32) -> Vec<u32> {
    /// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for more than one id.
    #[repr(C)]
    struct IdList {
        assigned: u32,
        listed: u32,
        ids: [usize; 256],
    }
    let mut list = IdList { assigned: 0, listed: 0, ids: [0; 256] };
    if let Some(job) = JOBS.lock().get(&leader) {
        let (place, size) = (ptr::from_mut(&mut list).cast(), size_of::<IdList>() as u32);
        // SAFETY: the handle is open while the table is locked, and `size` is the room at `place`.
        unsafe {
            QueryInformationJobObject(
                job.as_raw_handle(),
                JobObjectBasicProcessIdList,
                place,
                size,
                ptr::null_mut(),
            )
        };
    }
    list.ids.iter().take(list.listed as usize).map(|id| *id as u32).collect()
}
