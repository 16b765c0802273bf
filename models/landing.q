// All the planes can land in time. With --trace cheapest, the run is the best schedule.
E<> forall (i : id_t) Plane(i).down

// The last one is down when its time is up.
A[] forall (i : id_t) now > LATEST[i] imply Plane(i).down
