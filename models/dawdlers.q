// They can make it. But an exhaustive search cannot say how likely that is.
E<> Party.across && now <= LIMIT

// The probability that they are across in time
Pr[<=LIMIT](<> Party.across)

// Is it at least one in three?
Pr[<=LIMIT](<> Party.across) >= 0.33

// How long they take on average
E[<=100; 2000](max: Party.across ? 0 : now)
