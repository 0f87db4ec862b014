//! Job Objects, which on Windows hold a child together with all that it starts.
//!
//! A job outlives its handle, so that a git whose server is killed can finish and let go of its locks.

use std::collections::BTreeMap;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::Child;
use std::ptr;

use parking_lot::Mutex;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JobObjectBasicAccountingInformation, QueryInformationJobObject, TerminateJobObject,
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

pub fn release(leader: u32) {
    JOBS.lock().remove(&leader);
}

pub fn terminate(leader: u32) {
    if let Some(job) = JOBS.lock().get(&leader) {
        // SAFETY: the handle is open while the table is locked.
        unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
    }
}

pub fn has_processes(leader: u32) -> bool {
    let jobs = JOBS.lock();
    let Some(job) = jobs.get(&leader) else { return false };
    let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
    let (place, size) = (ptr::from_mut(&mut counts).cast(), size_of_val(&counts) as u32);
    // SAFETY: the handle is open, and `place` has room for what this class of information holds.
    let is_known = unsafe {
        QueryInformationJobObject(
            job.as_raw_handle(),
            JobObjectBasicAccountingInformation,
            place,
            size,
            ptr::null_mut(),
        )
    };
    is_known == 0 || counts.ActiveProcesses > 0
}
