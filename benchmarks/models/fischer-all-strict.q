A[] forall (i : id_t) forall (j : id_t) P(i).inside && P(j).inside imply i == j
