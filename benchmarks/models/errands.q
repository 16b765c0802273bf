E<> forall (i : id_t) Person(i).done
