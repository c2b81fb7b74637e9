perwatt_component(tune SOURCES objective.cpp trial_maker.cpp tuner.cpp verdict.cpp
                  USES perwatt_measure)
