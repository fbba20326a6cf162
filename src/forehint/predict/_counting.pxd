from forehint.predict._contexts cimport Contexts
from forehint.predict._learner cimport Learner

cdef class Counting(Learner):
    cdef readonly Contexts _contexts

    cdef Py_ssize_t footprint(self) noexcept nogil
