//! Makes the allocator return memory that it would otherwise keep. It is glibc's, or mimalloc in the static programs.

/// Makes the allocator return large blocks to the system when they are freed. By default glibc comes to serve such
/// blocks from its heaps, and then keeps about 10 MB for every thread that has built an index. mimalloc would return them
/// during a later allocation, which an idle server never makes.
pub fn limit_retention() {
    // SAFETY: `mallopt` only sets a number in the allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
    // SAFETY: `mi_option_set` only sets a number too, and no other thread has started yet.
    #[cfg(target_env = "musl")]
    unsafe {
        libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, 0);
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
