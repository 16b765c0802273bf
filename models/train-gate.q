// Safety: no train is on the road unless the gate is down.
A[] forall (i : id_t) Train(i).on_road imply Gate.down

// The gate does not stay down for good: it can rise again after a train.
E<> Gate.raising

// The controller's count is right.
A[] Controller.trains == (sum (i : id_t) !Train(i).away)

// Something can always happen.
A[] not deadlock
