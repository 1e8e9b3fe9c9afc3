# An agent's work on the shop in a ghost view, while the user edits one of the same files.
run 'sed -i -e "s/country) {/country, code) {/" -e "s/  return net + taxOf(net,/  const due = net - discountOf(net, code);\n  return due + taxOf(due,/" src/cart.js'
run 'printf "export const discountOf = (net, code) => (code ? net * 0.1 : 0);\n" >src/discount.js; rm src/legacy.js'
run 'sed -i "s/return net \* \(.*\);/return Math.round(net * \1);/" src/tax.js'
run 'mkdir migrations; echo "alter table orders add code text;" >migrations/002_codes.sql; echo total=2 >dist/bundle.js; echo {} >dist/bundle.map'
sleep 0.05
sed -i 's/FR: 0.2/FR: 0.2, IT: 0.22/' src/tax.js
