// Everyone can be across before the torch goes out. The run that shows it is the plan.
E<> (forall (i : id_t) Walker(i).far) && now <= LIMIT

// Nobody is on the bridge without the torch.
A[] Torch.free imply forall (i : id_t) Walker(i).near || Walker(i).far

// The bridge never holds too many.
A[] (sum (i : id_t) Walker(i).crossing + Walker(i).returning) <= CAPACITY
