// Found early
E<> Robot(0).picking
E<> Robot(2).driving
E<> Clerk.called
E<> floor[0][3] == ROBOT + 1
// Found late
E<> Lorry.gone
E<> refills == ORDERS
E<> Packer(0).packing && Packer(1).packing
E<> exists (i : robot_t) job[i] == ORDERS - 1 && loaded[i]
E<> count(BARE) == ORDERS && Watchman.on_round
// Never found
E<> Lorry.gone && on_belt > 0
E<> Robot(0).parked && loaded[0]
E<> in_aisle(3) > 2
E<> refills > 0 && Robot(1).driving
// Invariants
A[] traffic() <= ROBOTS
A[] count(BARE) + refills <= issued
A[] forall (i : robot_t) job[i] != NONE && issued > 0 imply floor[row[i]][col[i]] == ROBOT + i
A[] forall (i : robot_t) is_lane(row[i], col[i])
A[] parcels + on_belt + shipped <= issued
A[] on_belt <= 1
// With clocks
E<> Robot(0).picking && Robot(1).picking && Robot(0).x >= 2 && Robot(1).x <= 0
E<> Belt.running && Packer(0).packing && Packer(0).x >= 3 && Belt.x <= 0
E<> Packer(1).packing && Packer(1).x > PACK
A[] Robot(2).driving imply Robot(2).x <= SLOW
A[] Belt.waiting imply Belt.x <= BELT + PACK
// Bounds
sup: on_belt
sup: parcels, refills
sup{Robot(2).driving}: col[2]
inf{Lorry.gone}: count(STOCKED)
inf{Packer(1).packing}: issued
sup{Belt.waiting}: Belt.x
sup{Robot(1).picking}: Robot(1).x
inf{Lorry.full}: Belt.x
// Deadlock
A[] not deadlock
E<> deadlock && on_belt > 0
// Liveness
Robot(0).picking --> Robot(0).parked
on_belt > 0 --> Packer(0).packing
Clerk.called --> refills > 0
Lorry.gone --> Watchman.on_round
A<> Lorry.gone
A<> Packer(1).packing
