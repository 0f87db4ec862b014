//! Makes the allocator return memory that it would otherwise keep.

/// Makes glibc return large blocks to the system when they are freed. By default glibc comes to serve such blocks from
/// its heaps, and then keeps about 10 MB for every thread that has built an index.
pub fn limit_retention() {
    // SAFETY: `mallopt` only sets a number in the allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

/// Returns freed memory to the system after a large build or a session. Otherwise glibc keeps it for ever.
pub fn release_freed() {
    // SAFETY: `malloc_trim` has no preconditions and is thread-safe.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
