"""What gives way to what, as the force with which each goal resists a miss of one millimetre.

Moving a tooth a millimetre meets a force of about one, so every goal comes before least movement.
"""

CAP = 50_000.0
SOLID_NEIGHBOURS = 10_000.0
MOLAR_CLASS = 5000.0
ARCH_SHAPE = 4000.0
CLEAR_BITE = 3000.0
BACK_TEETH_STAY_MET = 2000.0
LEVEL = 1500.0
MOLARS_FIT = 1200.0
ALIGNMENT = 1000.0
MIDLINES_STAY = 900.0
CROWDING = 800.0
OVERJET = 650.0  # against too little, or more than at the start
MOLAR_POSTURE = 600.0
OVERBITE = 400.0
CLOSED_CONTACT = 350.0
SOUND_ENAMEL = 260.0
# A millimetre of IPR buys about half a millimetre of overjet or midline, so enamel is not spent on these two.
LESS_OVERJET = 300.0
MIDLINE = 300.0
STEADY_PLANE = 200.0
STILL_MOLARS = 150.0  # two molars that make room resist more than enamel does
BACK_TEETH_MEET = 100.0
ARCHES_FIT = 50.0
SETTLING_MOLARS = 50.0  # up to the other jaw after a crossbite, or forward into a space
ANCHORAGE = 50.0
EVEN_IPR = 40.0

# A locked tooth's goals count for less: it draws the arch toward itself, but does not bend it.
LOCKED_FRONT_SHARE, LOCKED_BACK_SHARE = 0.1, 0.3
# Likewise the foremost of the molars that keep their posture, which the row must meet.
FOREMOST_MOLAR_SHARE = 0.15
