// The walker can be across in time, whatever the keeper does.
strategy Cross = control: A<> Walker.far && now <= LIMIT

// It never needs the detour for a barge.
control: A[ !(Walker.detour && Keeper.barge) U Walker.far && now <= LIMIT ]

// The ordinary query holds of the runs that the strategy allows.
A<> Walker.far && now <= LIMIT under Cross
