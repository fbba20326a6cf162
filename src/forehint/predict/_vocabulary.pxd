cimport cython
from forehint.core._table cimport IntTable

cdef enum:
    EVERYBODY = 0  # the user of events that have none; what it holds is common knowledge
    NEVER_SHARED = 1 << 30  # as min_users

cdef struct Label:
    unsigned long long key  # hash of the text
    unsigned int verb  # hash of the first word, or 0 for a single word
    unsigned int topic  # hash of the last word, or 0
    int holders
    int shared
    int asked_by  # the last user whose habit was looked up, and the answer
    int habit

cdef struct User:
    unsigned long long key
    long long events
    int newest  # the head of this user's list of habits

cdef struct Habit:  # what one user has done with one label
    long long last  # the user's event count when they last did it
    long long count
    int user
    int action
    int continued  # sessions that went on after it
    int ended  # sessions that ended with it
    int epoch
    int older  # the next in the user's list

cdef Label describe(str text) except *

@cython.final
cdef class Vocabulary:
    cdef readonly int min_users, n_labels, n_users, n_habits, n_shared
    cdef public int epoch
    cdef readonly list names, user_names
    cdef readonly dict codes, user_codes
    cdef bint has_masked
    cdef dict renamed
    cdef list sorted_names
    cdef Label[::1] labels
    cdef int[::1] shared  # the codes of the shared labels
    cdef User[::1] users
    cdef Habit[::1] habits
    cdef IntTable index
    cdef long long text_bytes

    cdef Label label_of(self, str name) except *
    cdef list starting_with(self, str prefix)
    cdef int add_label(self, str name) except -1
    cdef int add_user(self, str name) except -1
    cdef int find(self, int user, int action) except -2 nogil
    cdef bint may_see(self, int user, int action) except -1 nogil
    cdef int hold(self, int user, int action) except -1 nogil
    cdef int link(self, int at) except -1 nogil
    cdef int count(self, int user, int action) except -1 nogil
    cdef Py_ssize_t footprint(self) noexcept nogil
