perwatt_component(tune HOT
  SOURCES confirmation.cpp experiment.cpp job_line.cpp model.cpp objective.cpp online.cpp phases.cpp
          physics.cpp search.cpp session.cpp space.cpp trial_maker.cpp tuner.cpp verdict.cpp
          voltage_floor.cpp
  USES perwatt_measure Eigen3::Eigen)
