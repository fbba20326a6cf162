cimport cython

cdef struct Slot:
    unsigned long long key
    long long held  # the value plus 1, so that memory which was never written is empty

cdef struct Slots:
    Slot* first
    Py_ssize_t mask
    int shift

@cython.final
cdef class IntTable:
    cdef object storage, larger_storage
    cdef Slots slots, larger
    cdef unsigned long long moved
    cdef readonly Py_ssize_t size

    cdef Slots* _slots_of(self, unsigned long long key) noexcept nogil
    cdef int _grow(self, int bits) except -1 with gil
    cdef int _move(self, Py_ssize_t least) except -1 nogil
    cdef long long get(self, unsigned long long key) noexcept nogil
    cdef long long touch(self, unsigned long long key) noexcept nogil
    cdef int put(self, unsigned long long key, long long value) except -1 nogil
    cdef Py_ssize_t number(self, unsigned long long key) except -1 nogil
    cdef void remove(self, unsigned long long key) noexcept nogil
