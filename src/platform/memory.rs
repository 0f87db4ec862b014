//! Memory that the allocator would otherwise keep.

/// Hands freed memory back to the system after a large build or a session. glibc keeps it for ever otherwise.
pub fn release_freed() {
    // SAFETY: `malloc_trim` has no preconditions and is thread-safe.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
