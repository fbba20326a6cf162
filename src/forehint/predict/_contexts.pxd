cimport cython
from forehint.core._table cimport IntTable

cdef enum:
    LEVELS = 8  # of confidence in a context: seen 1, 2, 4, ... times
    SIZES = 17  # powers of two, up to the most successors that a context can have
    TURN = 4  # the most uses in a row by one person that count in a shared context, where they were foreseen

cdef struct Successor:
    int action
    float count
    float lately  # the share of recent visits, decaying by DECAY a visit
    float vote  # a learned correction, in log odds
    int people  # who did this here; see _people

cdef struct Context:  # followed in memory by its successors, which have the same size
    int owner  # the only user who has been here, else EVERYBODY; -1 once the context has moved or been dropped
    float total
    unsigned short size
    unsigned short epoch
    unsigned int key_low
    unsigned int key_high

cdef struct Tally:  # what the present contexts say of one action; all 0 where they say nothing
    float mass
    float score
    float error  # 1 for the real action, less its chance
    float pull  # error / mass

cdef struct Actor:  # whose event is being counted
    int user
    int person  # see _people
    int tag
    int turn  # how many of their uses in a row count in a shared context
    int min_users

@cython.final
cdef class Contexts:
    cdef int[:, ::1] pool
    cdef IntTable index
    cdef Py_ssize_t used, live
    cdef Py_ssize_t spare[SIZES]
    cdef public int epoch

    cdef Context* at(self, Py_ssize_t start) except NULL nogil
    cdef Py_ssize_t place(self, unsigned long long key, int owner, Py_ssize_t source, int size) except -1 nogil
    cdef int vacate(self, Py_ssize_t start) except -1 nogil
    cdef Successor* admit(self, unsigned long long key, Py_ssize_t start, int action, int width) except NULL nogil
    cdef Successor* count(
        self, unsigned long long key, Py_ssize_t start, int user, int action, int width, Tally* tallies, float rate
    ) except NULL nogil
    cdef int count_for(
        self, Actor* actor, unsigned long long key, Py_ssize_t start, int action, int width, Tally* tallies, float rate
    ) except -1 nogil
    cdef Py_ssize_t footprint(self) noexcept nogil
