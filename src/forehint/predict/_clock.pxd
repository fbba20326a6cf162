cimport cython
from forehint.predict._contexts cimport Contexts
from forehint.predict._learner cimport Learner
from forehint.predict._ranker cimport Query
from forehint.predict._sessions cimport Step

@cython.final
cdef class Clock:
    cdef Contexts contexts
    cdef float[:, ::1] shares

    cdef float* share(self, double time, double last_time, float visits) except NULL nogil
    cdef int blend(self, Learner model, Query* query, double last_time) except -1 nogil
    cdef int learn(self, Query* query, Step* step, double last_time, float chance) except -1 nogil
