A[] forall (a : id_t) forall (b : id_t) P(a).inside && P(b).inside imply a == b
