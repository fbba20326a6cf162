cimport cython
from forehint.predict._contexts cimport Context, Contexts
from forehint.predict._ranker cimport Query
from forehint.predict._sessions cimport MAX_DETAILS, Session

cdef enum:
    WIDEST = 16  # successors of a context
    STATE_AND_LAST = 10  # the kind of context that has the state and the last action
    PLAIN_KINDS = 32
    DETAIL_KINDS = 8
    KINDS = PLAIN_KINDS + DETAIL_KINDS * MAX_DETAILS

cdef struct Situation:
    unsigned long long key
    Py_ssize_t start  # of its context, or -1 if it is new
    Context* context  # until anything is counted; NULL if it is new or just repeats the user's own
    int kind
    int steps  # how many of the last actions it includes
    int wider  # the situation that must have been seen for this one to count, or -1
    int width  # how many successors it keeps
    int gate  # for the mixer to fill in
    bint own
    bint twin  # whether it is everybody's, and the user has the same one

@cython.final
cdef class Situations:
    cdef Situation found[2 * KINDS]
    cdef int size
    cdef Contexts contexts
    cdef Session* session
    cdef int user
    cdef unsigned long long user_key
    cdef long long touched  # kept only so that the compiler keeps the reads

    cdef inline int add(self, int kind, bint own, int steps, unsigned long long fact, int wider) noexcept nogil
    cdef inline int add_both(self, int kind, int steps, unsigned long long fact) noexcept nogil
    cdef void add_orders(self, bint own, int first, int last, int ahead) noexcept nogil
    cdef void add_times(self) noexcept nogil
    cdef void add_detail(self, int slot) noexcept nogil
    cdef int describe(self, Query* query, Session* session, int n_details, long long experience) except -1 nogil
    cdef int look_up(self) except -1 nogil
