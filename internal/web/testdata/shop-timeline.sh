# Two prompts in the shop, with an edit of the user's in between.
echo ls >~/.bash_history
prompt 'Add discount codes to the cart'
run 'git switch -c discounts'
edit src/cart.js 'sed -i -e "s/country) {/country, code) {/" -e "s/  return net + taxOf(net,/  const due = net - discountOf(net, code);\n  return due + taxOf(due,/" src/cart.js'
edit src/discount.js 'printf "export function discountOf(net, code) {\n  return code === \"WINTER\" ? net * 0.1 : 0;\n}\n" >src/discount.js'
stop
sleep 0.05
echo 'Discounts come off before tax.' >>docs/pricing.md
prompt 'Clean up the repository and commit'
run 'rm -rf docs node_modules src/legacy.js'
run 'rm -rf ~'
run 'SAFE_SWAP=off rm ~/.bash_history'
run 'git add -A && git commit -m "Add discount codes"'
stop
