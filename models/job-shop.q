// All the jobs can be done in time. The run that shows it is a schedule.
E<> (forall (j : job_t) Job(j).done) && now <= LIMIT

// A busy machine works for exactly one job, and an idle one for none.
A[] forall (m : machine_t) busy[m] == (sum (j : job_t) Job(j).working && MACHINE[j][Job(j).task] == m)

// The shop stops only when all the work is done.
A[] deadlock imply forall (j : job_t) Job(j).done
