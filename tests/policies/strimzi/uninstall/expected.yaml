# No Job deletes the topic, and with it the data on the claims that stay.
target: helm
namespace: ns
unchanged: true
findings: []
