A[] forall (i : id_t) forall (j : id_t) Station(i).sending && Station(j).sending && i != j imply Station(i).x <= 2 * SLOT
