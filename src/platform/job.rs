//! Windows Job Objects, which group a child process with all the processes that it starts.
//!
//! A job outlives its handle, so that a git whose server is killed can finish and release its locks.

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

/// The open jobs, by the process id of the child that each was made for.
static JOBS: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());

/// Puts `child` in a new job. If that fails, the child runs without one.
pub fn enclose(child: &Child) {
    // SAFETY: both arguments may be null, and the result is a new handle or null.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let Ok(job) = OwnedHandle::try_from(job) else { return };
    // SAFETY: both handles are open.
    if unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) } != 0 {
        JOBS.lock().insert(child.id(), job);
    }
}

/// Closes the handle of the job that was made for the process `leader`. The job's members keep running.
pub fn release(leader: u32) {
    JOBS.lock().remove(&leader);
}

/// Kills the members of `leader`'s job, except those that run the program `name`.
///
/// This is how git is stopped on Windows, where a process cannot be asked to exit and a killed git leaves its locks.
/// Once the hook, filter or signer that git waits for is killed, git cleans up and exits by itself.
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
            && !program_of(&process).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
        {
            // SAFETY: the handle is open.
            unsafe { TerminateProcess(process.as_raw_handle(), 1) };
        }
    }
}

/// The path of the executable that `process` runs, or an empty path if it is unknown.
fn program_of(process: &OwnedHandle) -> PathBuf {
    let mut path = vec![0_u16; 1 << 15];
    let mut length = path.len() as u32;
    // SAFETY: the handle is open, and `length` is the capacity of `path`.
    let is_known =
        unsafe { QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length) };
    path.truncate(if is_known == 0 { 0 } else { length as usize });
    String::from_utf16_lossy(&path).into()
}

/// Kills every member of `leader`'s job.
pub fn terminate(leader: u32) {
    if let Some(job) = JOBS.lock().get(&leader) {
        // SAFETY: the handle is open while the table is locked.
        unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
    }
}

/// The process ids of the running members of `leader`'s job, up to 256.
pub fn members(leader: u32) -> Vec<u32> {
    /// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with space for more than one id.
    #[repr(C)]
    struct IdList {
        assigned: u32,
        listed: u32,
        ids: [usize; 256],
    }
    let mut list = IdList { assigned: 0, listed: 0, ids: [0; 256] };
    if let Some(job) = JOBS.lock().get(&leader) {
        let buffer = ptr::from_mut(&mut list).cast();
        let size = size_of::<IdList>() as u32;
        // SAFETY: the handle is open while the table is locked, and `size` is the size of `buffer`.
        unsafe {
            QueryInformationJobObject(
                job.as_raw_handle(),
                JobObjectBasicProcessIdList,
                buffer,
                size,
                ptr::null_mut(),
            )
        };
    }
    list.ids.iter().take(list.listed as usize).map(|id| *id as u32).collect()
}
