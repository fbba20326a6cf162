from forehint.predict._ranker cimport Query

cdef str text(object value, str role)
cdef set label_set(object labels, str role)
cdef int how_many(object k) except -1
cdef double probability(object value) except -1
cdef list facts_of(object details)
cdef Query query_of(object state, object user, object session, object time) except *
