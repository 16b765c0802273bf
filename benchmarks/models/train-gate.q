E<> Train(0).crossing && Train(1).crossing
