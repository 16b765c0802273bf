"""A model that only random runs can make sense of."""

# A tank drains for 1 to 2 time units. It is then in `low` with probability P, and else filled up.
# The fourth visit to `low` breaks the range of n.
LEAK = """const double P = 0.5;
clock h = 2.0, t; double total; int[0,3] n;
process T() {
  state draining { h' == -h && t <= 2 }, low { ; 2 }, full { ; 1:2 }; branchpoint fork; init draining;
  trans draining -> fork { guard t >= 1; assign total = total + h; },
        fork -> low { probability P; }, fork -> full { assign h = 3; probability 1 - P; },
        low -> draining { assign t = 0, n++; }, full -> draining { assign t = 0; };
}
system T;
"""
FIRST_IS_LOW, FAILS = "Pr[#<=1](<> T.low)", "Pr[<=1000](<> false)"
