cdef enum:
    OPEN = -1  # enough people have done it, or an event with no user has

cdef int joined(int people, int others, int min_users) noexcept nogil
cdef int person_of(unsigned long long user_key, int min_users) noexcept nogil
cdef int without(int people, int person, int min_users) noexcept
