//! An output that threads fill in interleaved pieces, which slices cannot express.

pub struct Scatter<T> {
    start: *mut T,
    len: usize,
}

// SAFETY: the only access is `write`, whose callers keep to disjoint places.
unsafe impl<T: Send> Sync for Scatter<T> {}

impl<T: Copy> Scatter<T> {
    /// What `fill` writes. The memory is not cleared first, since one thread would do that while
    /// the others wait.
    ///
    /// # Safety
    /// `fill` must write all `len` places.
    pub unsafe fn collect(len: usize, fill: impl FnOnce(&Self)) -> Vec<T> {
        let mut output = Vec::with_capacity(len);
        fill(&Self { start: output.as_mut_ptr(), len });
        // SAFETY: all are written, by the contract.
        unsafe { output.set_len(len) };
        output
    }

    /// # Safety
    /// No other thread may write the same places.
    #[inline(always)]
    pub unsafe fn write(&self, at: usize, values: &[T]) {
        assert!(at + values.len() <= self.len);
        // SAFETY: in bounds by the assertion, and this thread's alone by the contract.
        unsafe { self.start.add(at).copy_from_nonoverlapping(values.as_ptr(), values.len()) }
    }
}
