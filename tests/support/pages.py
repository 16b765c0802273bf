"""Models whose reports are hard to lay out."""

KETTLE = """chan start;
process Kettle() { clock x; state cold, heating { x <= 5 }, hot { x <= 6 }; init cold;
  trans cold -> heating { sync start?; assign x = 0; },
        heating -> hot { guard x >= 3; },
        hot -> cold { guard x >= 8; }; }
process Cook() { state idle; init idle; trans idle -> idle { sync start!; }; }
system Kettle, Cook;"""
RING = """int[0,10000] count; int[0,49] turn;
process Node(const int[0,49] i) { clock x; state idle, working { x <= 2 }; init idle;
  trans idle -> working { guard turn == i && count < 10000; assign x = 0, count++; },
        working -> idle { guard x >= 2; assign turn = (i + 1) % 50, count++; }; }
system Node;"""
# The receiver's edge is 80 lines below the sender's.
APART = (
    "chan go;\nprocess Sender() { state a, b; init a; trans a -> b { sync go!; }; }\n"
    + "// a remark\n" * 80
    + "process Receiver() { state c, d; init c; trans c -> d { sync go?; }; }\nsystem Sender, Receiver;"
)
# The last step is the Alarm's. Belt(7) is by then at the far end of a long automaton.
BELT = f"""int[0,1] stopped; bool rung;
process Belt(const int[0,9] i) {{ state {", ".join(f"station_{n}" for n in range(16))}; init station_0;
  trans {", ".join(f"station_{n} -> station_{n + 1} {{ guard i == 7; }}" for n in range(14))},
        station_14 -> station_15 {{ assign stopped = 1; }}; }}
process Alarm() {{ state quiet, armed, loud; init quiet;
  trans quiet -> armed {{ guard stopped; }}, armed -> loud {{ assign rung = true; }}; }}
system Belt, Alarm;"""
BROADCAST = """broadcast chan beat;
process Heart() { clock x; state resting { x <= 1 }; init resting;
  trans resting -> resting { guard x >= 1; sync beat!; assign x = 0; }; }
process Listener(const int[0,49] i) { bool odd; state listening; init listening;
  trans listening -> listening { sync beat?; assign odd = !odd; }; }
system Heart, Listener;"""
# It lasts for 100 with a probability of 1/e.
BULB = """bool ok = true;
process Bulb() { state lit { ; 1 : 100 }, dark; init lit; trans lit -> dark { assign ok = false; }; }
system Bulb;"""
OVEN = """const int LIMIT = 1; clock now;
process Oven() { state cold, hot; init cold; trans cold -> hot { guard now >= 17; }; }
system Oven;"""
TAXI = """process Taxi() { clock x; state waiting { cost' == 1 }, driving { x <= 5 && cost' == 2 }, arrived;
  init waiting;
  trans waiting -> driving { guard x >= 1; assign x = 0; }, driving -> arrived { guard x >= 3; assign cost += 4; }; }
system Taxi;"""
