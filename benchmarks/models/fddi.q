E<> !(Station(1).away0 || Station(1).away1) && !(Station(2).away0 || Station(2).away1)
