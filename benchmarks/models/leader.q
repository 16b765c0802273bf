E<> Referee.too_late
