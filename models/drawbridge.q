// The walker can be across in time, whatever the keeper does.
strategy Cross = control: A<> Walker.far && now <= LIMIT

// So the ordinary query holds of the runs that this strategy allows.
A<> Walker.far && now <= LIMIT under Cross

// It never waits for a liner.
A[] Walker.near && Keeper.liner imply now == 0 under Cross
