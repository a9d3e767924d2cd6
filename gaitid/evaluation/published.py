"""The figures that the two papers print, for the reports to stand beside.

S. M. H. Sithi Shameem Fathima, R. S. D. Wahida Banu and S. Mohamed Mansoor Roomi, "Gait Based
Human Recognition with Various Classifiers Using Exhaustive Angle Calculations in Model Free
Approach", Circuits and Systems 7, 2016. B. Guo and M. S. Nixon, "Gait Feature Subset Selection
by Mutual Information", IEEE, 2007.
"""

# fmt: off
# Fathima's Tables 1 to 3: ten people and the printed average, by five sets.
PER_PERSON = {
    "knn": [
        (77.8, 80.36, 79.54, 81.43, 87.12),
        (89.99, 79.43, 78.76, 86.32, 73.98),
        (84.59, 83.34, 80.52, 88.64, 80.25),
        (88.43, 77.67, 84.88, 90.42, 89.86),
        (79.26, 88.27, 78.73, 84.67, 83.87),
        (86.41, 78.72, 86.76, 83.92, 85.56),
        (84.57, 90.21, 84.78, 77.34, 94.46),
        (87.32, 78.81, 91.45, 88.51, 84.87),
        (91.51, 83.25, 87.81, 87.56, 87.86),
        (84.67, 81.73, 91.65, 93.28, 90.57),
        (85.46, 82.17, 84.49, 86.21, 85.84),
    ],
    "rvm": [
        (82.86, 81.56, 83.32, 87.67, 93.33),
        (92.28, 86.23, 82.23, 89.53, 83.89),
        (88.57, 82.54, 82.65, 92.63, 90.54),
        (90.43, 83.67, 88.21, 91.32, 91.86),
        (82.56, 90.23, 83.66, 90.15, 85.87),
        (89.43, 82.67, 90.12, 85.69, 89.26),
        (85.57, 90.33, 90.21, 82.43, 92.22),
        (90.52, 83.88, 91.56, 91.35, 86.87),
        (94.14, 85.45, 92.54, 90.61, 90.86),
        (85.57, 87.43, 92.76, 92.87, 91.14),
        (88.19, 85.39, 87.72, 89.42, 89.58),
    ],
    "svm": [
        (84.86, 89.56, 89.32, 87.67, 98.33),
        (94.28, 88.23, 87.23, 90.53, 83.89),
        (93.57, 89.54, 94.65, 94.63, 90.54),
        (91.43, 89.67, 95.21, 95.32, 91.86),
        (89.56, 92.23, 93.66, 90.54, 87.87),
        (91.43, 88.67, 90.71, 89.69, 90.56),
        (88.57, 95.33, 94.56, 82.43, 96.46),
        (91.52, 86.88, 96.56, 93.5, 89.87),
        (97.14, 89.45, 93.54, 91.64, 90.86),
        (90.57, 88.43, 96.76, 98.87, 93.57),
        (91.3, 89.8, 89.2, 91.5, 91.4),
    ],
}
# Fathima's Table 4: SVM, training view by testing view.
VIEW_MATRIX = [
    (99, 17, 14, 12, 11, 15, 14, 13, 16, 18, 97),
    (12, 94, 14, 11, 18, 14, 11, 12, 15, 16, 12),
    (13, 14, 96, 17, 18, 19, 18, 13, 19, 11, 15),
    (11, 13, 18, 93, 17, 16, 18, 19, 18, 11, 13),
    (16, 13, 12, 19, 90, 18, 12, 15, 13, 16, 12),
    (18, 11, 13, 18, 21, 99, 19, 18, 14, 12, 19),
    (16, 12, 13, 19, 17, 15, 79, 15, 19, 11, 14),
    (13, 15, 18, 15, 16, 18, 12, 85, 11, 14, 19),
    (17, 16, 17, 18, 13, 12, 11, 17, 86, 19, 20),
    (12, 12, 11, 17, 18, 19, 17, 19, 12, 91, 21),
    (89, 13, 12, 17, 19, 17, 12, 18, 19, 12, 99),
]
# Fathima's Table 5: "cloth variation" and "view angle variation".
SUMMARY = {"knn": (85.5, 85.1), "rvm": (88.02, 86.2), "svm": (90.64, 91.9)}

# Guo and Nixon's text on their curves: the features that each criterion needs to reach the goal.
PLACES = {"body": "Figure 4 and Table I", "symmetry": "Figure 5"}
GOALS = {"body": 90, "symmetry": 95}
FEATURES_NEEDED: dict[str, dict[str, int | None]] = {
    "body": {"mutual information": 25, "ANOVA": 29, "correlation": 37},
    "symmetry": {"mutual information": 200, "ANOVA": 200, "correlation": None},  # "about 200"
}
LEVELS_OFF = {"symmetry": {"mutual information": 100, "ANOVA": 150}}  # more change little
TOP_FEATURES = {"body": {
    "mutual information": [
        "Ankle Width LWA", "Leg Width 08", "Hip Rotation Amplitude", "Leg Width 01",
        "Head dx HDX", "Y Motion Amplitude Ay", "Torso Width TW", "Knee Width LWKU",
        "Knee Rotation angle(02)", "Gait Frequency omega", "Knee Rotation angle(11)",
        "Ankle Rotation angle(07)", "Hip Rotation Mean", "Knee Rotation angle(13)",
        "Leg Width 03",
    ],
    "correlation": [
        "Leg Width 08", "Leg Width 09", "Knee Width LWKU", "Ankle Width LWA", "Leg Width 07",
        "Head Height HH", "Knee Rotation angle(12)", "Knee Rotation Mean", "Head dx HDX",
        "Knee Width LWKL", "Knee Rotation angle(04)", "Ankle Rotation angle(12)",
        "Knee Rotation angle(03)", "Leg Width 06", "Ankle Rotation angle(06)",
    ],
    "ANOVA": [
        "Leg Width 08", "Leg Width 09", "Leg Width 04", "Leg Width 05", "Leg Width 07",
        "Leg Width 06", "Ankle Width LWA", "Knee Width LWKL", "Leg Width 03", "Leg Width 01",
        "Leg Width 00", "Leg Width 02", "Gait Frequency omega", "Y Motion Amplitude Ay",
        "Head dx HDX",
    ],
}}
# fmt: on
